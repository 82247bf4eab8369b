"""What the peers' scripts share: one line in for each job, one line out."""

import json
import os
import sys

# Answers keep the real standard output; whatever an engine prints goes to its log.
answers = os.fdopen(os.dup(1), "w", buffering=1)
os.dup2(2, 1)


def serve(version, run):
    print(version, file=answers)
    for line in sys.stdin:
        run(**json.loads(line))
        print("done", file=answers)
