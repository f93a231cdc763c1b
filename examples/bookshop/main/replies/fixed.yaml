# Scripted replies for a second review of `search`, after the flaw is fixed. No model is called.
security-engineer:
  - Answer: {verdict: go, message: The pattern is now a parameter., fixed: [d4f7470569ca]}

correctness-reviewer:
  - Answer: {verdict: go, message: Nothing is wrong.}

verifier:
  - Judge:
      result: dismissed
      reason: search returns early when the term is empty.
      file: catalog.py
      quote: "if not term:"
