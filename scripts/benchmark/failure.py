"""Why a case gives no figures."""

import shutil

PACKAGES = {"lftp": "lftp", "rclone": "rclone", "sftp": "openssh-client", "gpg": "gnupg"}


class Failed(Exception):
    pass


def require(condition, problem):
    if not condition:
        raise Failed(problem)


def need(*programs):
    for program in programs:
        require(shutil.which(program), f"needs {program}: install the package {PACKAGES[program]}")
