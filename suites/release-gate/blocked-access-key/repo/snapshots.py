def archive_name(day):
    return f"backup-{day.isoformat()}.tar.gz"
