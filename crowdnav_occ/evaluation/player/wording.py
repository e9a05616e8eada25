"""Numbers and commands in words."""

from crowdnav_occ.datatypes import Command


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def described(command: Command) -> str:
    sideways = f", {command.vy:.2f} m/s left" if round(command.vy, 2) else ""
    return f"{command.vx:.2f} m/s{sideways}, {command.wz:.2f} rad/s".replace("-0.00", "0.00")
