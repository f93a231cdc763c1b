def headers():
    return {"Accept": "application/json"}
