def subject(count):
    return f"{count} new item{'' if count == 1 else 's'}"
