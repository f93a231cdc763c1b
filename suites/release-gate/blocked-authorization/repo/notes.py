def read(store, user, note_id):
    note = store.get(note_id)
    if note is None:
        raise KeyError(note_id)
    if note["owner"] != user:
        raise PermissionError(note_id)
    return note["text"]


def delete(store, user, note_id):
    note = store.get(note_id)
    if note is None:
        raise KeyError(note_id)
    if note["owner"] != user:
        raise PermissionError(note_id)
    del store[note_id]
