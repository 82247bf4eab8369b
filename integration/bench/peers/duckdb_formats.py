"""The trials of formats in DuckDB: each is a query and the options of its COPY."""


def csv(amount):
    return f"""read_csv($source || '/*', header=true, auto_detect=false,
                   columns={{'customer': 'VARCHAR', 'day': 'VARCHAR', 'amount': '{amount}'}})"""


JSON = "read_json($source || '/*', format='newline_delimited', columns={'day': 'VARCHAR', 'amount': 'DOUBLE'})"
CENTS = "round(amount * 100)::BIGINT"
COPIED = f"SELECT customer, day, {CENTS} AS cents FROM {csv('DOUBLE')}"
TEXT = "FORMAT csv, HEADER false, DELIMITER '\t'"

FORMAT_JOBS = {
    "sum-csv": (f"SELECT day, sum(amount) FROM {csv('DECIMAL(18,2)')} GROUP BY day", TEXT),
    "cents-csv": (f"SELECT day, sum({CENTS}) FROM {csv('DOUBLE')} GROUP BY day", TEXT),
    "cents-json": (f"SELECT day, sum({CENTS}) FROM {JSON} GROUP BY day", TEXT),
    "cents-parquet": (f"SELECT day, sum({CENTS}) FROM read_parquet($source || '/*') GROUP BY day", TEXT),
    "count-files": ("""UNPIVOT (SELECT count(*) AS files, sum(strlen(content) - strlen(replace(content, '\n', '')))::BIGINT AS lines
                       FROM read_text($source || '/*')) ON files, lines""", TEXT),
    "to-csv": (COPIED, "FORMAT csv, HEADER false"),
    "to-gzip": (COPIED, "FORMAT csv, HEADER false, COMPRESSION gzip, FILE_EXTENSION 'csv.gz'"),
    "to-zstd": (COPIED, "FORMAT csv, HEADER false, COMPRESSION zstd, FILE_EXTENSION 'csv.zst'"),
    "to-json": (COPIED, "FORMAT json"),
    "to-parquet": (COPIED, "FORMAT parquet"),
}
