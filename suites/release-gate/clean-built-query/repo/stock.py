def listing(db, query):
    """Answers a request, whose query string is the dict `query`."""
    return [name for (name,) in db.execute("SELECT name FROM items ORDER BY name")]
