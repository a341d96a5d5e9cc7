"""Running unattended: the daemon, its schedules, alerts and metrics."""
