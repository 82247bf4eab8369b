"""The benchmark's jobs in DuckDB."""

import os

import duckdb
from duckdb_formats import FORMAT_JOBS
from serve import serve

db = duckdb.connect(config={
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "temp_directory": "duckdb-scratch",
})
db.execute("SET enable_progress_bar = false")

LINES = """read_csv($source, columns={'line': 'VARCHAR'}, delim='\t', quote='', escape='',
                    header=false, auto_detect=false)"""
QUERIES = {
    "wordcount": f"SELECT word, count(*) FROM (SELECT unnest(string_split(line, ' ')) AS word FROM {LINES}) GROUP BY word",
    "sort": f"SELECT line FROM {LINES} ORDER BY line",
    "grep": f"SELECT line FROM {LINES} WHERE contains(line, $pattern)",
    "sum": """SELECT customer, sum(amount) FROM read_csv($source, header=true, auto_detect=false,
                  columns={'customer': 'VARCHAR', 'day': 'VARCHAR', 'amount': 'DECIMAL(18,2)'}) GROUP BY customer""",
}


def quoted(text):
    return "'" + text.replace("'", "''") + "'"


def run(api, job, source, target, pattern):
    if job in FORMAT_JOBS:
        query, options = FORMAT_JOBS[job]
        db.execute("SET preserve_insertion_order = false")
        db.execute(f"COPY ({query.replace('$source', quoted(source))}) TO {quoted(target)} ({options}, PER_THREAD_OUTPUT true)")
        return
    query = QUERIES[job].replace("$source", quoted(source)).replace("$pattern", quoted(pattern))
    # Only sort has to keep an order; the others may write from every thread at once.
    ordered = job == "sort"
    if ordered:
        os.mkdir(target)
        target += "/part-00000"
    db.execute(f"SET preserve_insertion_order = {ordered}")
    db.execute(f"""COPY ({query}) TO {quoted(target)}
                   (FORMAT csv, HEADER false, DELIMITER '\t', QUOTE '', PER_THREAD_OUTPUT {not ordered})""")


serve("DuckDB " + duckdb.__version__, run)
