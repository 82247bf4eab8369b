"""Reads ROOT/in and writes text and Parquet beside it, twice. Prints what it reads back."""

import sys

from pyspark.sql import SparkSession

root = sys.argv[1]
spark = SparkSession.builder.master("local[2]").config(map={
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.ui.enabled": "false",
    "spark.sql.shuffle.partitions": 2,
    "spark.sql.files.maxPartitionBytes": 100_000,
}).getOrCreate()
counts = spark.read.text(f"{root}/in").groupBy("value").count()
for _ in range(2):
    counts.write.mode("overwrite").partitionBy("count").parquet(f"{root}/parquet")
stored = spark.read.parquet(f"{root}/parquet")
stored.selectExpr("concat(value, '=', count)").coalesce(1).sortWithinPartitions("value").write.text(f"{root}/text")
print(stored.count())
