//! Inboxes and who owes whom an answer.
