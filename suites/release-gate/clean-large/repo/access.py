def require_owner(user, row):
    if row is None or row["owner"] != user:
        raise PermissionError(user)
