"""`[feeds.X.content]`"""

from inbound.settings.values import Section, Size, Timeout


class ContentSettings(Section):
    timeout: Timeout = 30
    max_memory: Size = Size(1024**3)
