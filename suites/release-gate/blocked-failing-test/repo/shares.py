def split(cents, people):
    share, rest = divmod(cents, people)
    return [share + (1 if n < rest else 0) for n in range(people)]
