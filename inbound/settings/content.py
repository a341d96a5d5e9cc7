"""`[feeds.X.content]`"""

from pydantic import Field

from inbound.settings.values import Section, Size, Timeout


class ContentSettings(Section):
    timeout: Timeout = Field(30, description="How long the check of one file may take.")
    max_memory: Size = Field(
        Size(1024**3),
        description="How much memory each checking process may use. Not enforced on macOS.",
    )
