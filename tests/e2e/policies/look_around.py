# Appended to a new project's policy.py, because each Python component takes long to compile.

import datetime
import os
import random
import socket
import time

from wit_world.imports import registry

print("loaded")

rank = Ordering.rank


def look_around(self: Ordering, query: Query) -> Ranking:
    if setting(query.rule, "option.prefix") != "crash":
        return rank(self, query)
    print(registry.builds(["2.0.0"]), "half \ud800")
    time.sleep(3600)
    print("now", datetime.datetime.now(), "secret", os.environ.get("SECRET"), "random", random.random())
    for name, attempt in [("file", lambda: open("policy.yaml")), ("socket", socket.socket)]:
        try:
            attempt()
        except OSError:
            print("no", name)
    raise RuntimeError("the last straw")


Ordering.rank = look_around
