"""At exit, lists the modules that Python loaded, so that convene can tell where they came from."""


def _watch():
    import atexit
    import os
    import sys

    here = os.path.dirname(os.path.abspath(__file__))
    standard_library = os.path.dirname(os.__file__) + os.sep

    def report():
        files = set()
        for name, module in list(sys.modules.items()):
            try:
                # getattr would load a lazy module.
                path = object.__getattribute__(module, "__dict__")["__file__"]
                if not path.startswith(standard_library) or "site-packages" in path:
                    files.add(os.path.abspath(path) + "\0" + name + "\n")
            except Exception:
                pass
        try:
            with open(os.path.join(here, "loaded"), "a") as log:
                log.write("".join(files))
        except Exception:
            pass

    atexit.register(report)

    # The installation's own sitecustomize, which this one hides, must still run.
    sys.path[:] = [entry for entry in sys.path if os.path.abspath(entry) != here]
    this = sys.modules.pop("sitecustomize")
    try:
        import sitecustomize  # noqa: F401
    except ImportError:
        pass
    finally:
        sys.modules.setdefault("sitecustomize", this)


_watch()
