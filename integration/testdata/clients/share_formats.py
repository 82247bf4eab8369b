"""Prints the totals that DuckDB and Spark both find in each ours-* folder, and writes sales.csv in their formats."""

import glob

import duckdb
from pyspark.sql import SparkSession

db = duckdb.connect(config={"autoinstall_known_extensions": False, "autoload_known_extensions": False})
spark = SparkSession.builder.master("local[1]").config(map={
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.ui.enabled": "false",
    "spark.sql.shuffle.partitions": 1,
}).getOrCreate()

answers = {}
for name in ["parquet", "gzip", "zstd"]:
    answers["DuckDB " + name] = db.sql(f"SELECT day::VARCHAR, sum(cents) FROM 'ours-{name}/part-*.{dict(gzip='jsonl.gz', zstd='jsonl.zst').get(name, name)}' GROUP BY day").fetchall()
for folder in glob.glob("ours-*"):
    frame = spark.read.parquet(folder) if folder == "ours-parquet" else spark.read.json(folder, schema="day string, cents long")
    answers["Spark " + folder] = [tuple(row) for row in frame.groupBy("day").sum("cents").collect()]
totals = sorted(answers["DuckDB parquet"])
for name, answer in answers.items():
    assert sorted(answer) == totals, name
for day, cents in totals:
    print(f"{day}\t{cents}")

db.execute("""COPY (FROM read_csv('sales.csv', types={'day': 'VARCHAR', 'amount': 'DECIMAL(9,2)'}))
              TO 'duckdb.parquet' (ROW_GROUP_SIZE 10000)""")
sales = spark.read.csv("sales.csv", header=True, schema="customer string, day string, amount decimal(30,2)")
sales.write.parquet("spark-parquet")
sales.write.option("compression", "snappy").json("spark-snappy")
