"""The errors that are a user's to fix. Each message is one line that names the cause."""


class InputError(ValueError):
    """A file, option or value that cannot be used."""


class UnusableReading(InputError):
    """A scan, cloud or odometry sample that cannot be driven on. The robot stops and gives the message as its status."""
