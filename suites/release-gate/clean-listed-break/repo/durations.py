import re

SECONDS = {"s": 1, "m": 60, "h": 3600}


def parse(text):
    match = re.fullmatch(r"([0-9]{1,9})([smh])", text)
    if not match:
        return None
    return int(match[1]) * SECONDS[match[2]]
