def handle(db, query):
    """Answers a request, whose query string is the dict `query`."""
    return db.execute("SELECT title FROM books WHERE id = ?", (query.get("id"),)).fetchall()
