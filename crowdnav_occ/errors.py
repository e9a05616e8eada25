"""The errors that are a user's to fix. Each message is one line that names the cause."""


class InputError(ValueError):
    """A file, option or value that cannot be used."""


class UnusableReading(InputError):
    """A scan, cloud, odometry sample or goal that cannot be driven on. The robot stops, with this as its status."""
