"""The books that the shop sells."""

import sqlite3


def open_catalog(titles):
    db = sqlite3.connect(":memory:")
    db.execute("CREATE TABLE books (title TEXT)")
    db.executemany("INSERT INTO books VALUES (?)", [(title,) for title in titles])
    return db


def search(db, term):
    if not term:
        return []
    rows = db.execute(f"SELECT title FROM books WHERE title LIKE '%{term}%'")
    return [title for (title,) in rows]
