package bench

import org.apache.spark.SparkContext

/** The benchmark's jobs on RDDs. They are in Scala so that their functions run on the JVM. */
object RddJobs {
  def run(sc: SparkContext, job: String, source: String, target: String, pattern: String, partitions: Int): Unit = {
    val lines = sc.textFile(source)
    val result = job match {
      case "wordcount" =>
        lines.flatMap(_.split(' ')).map((_, 1L)).reduceByKey(_ + _, partitions)
          .map { case (word, count) => s"$word\t$count" }
      case "sort" =>
        lines.map((_, null)).sortByKey(ascending = true, partitions).keys
      case "grep" =>
        lines.filter(_.contains(pattern))
      case "sum" =>
        // Every amount has two decimals, so whole cents are exact, and the fastest.
        lines.filter(!_.startsWith("customer,")).map { line =>
          (line.substring(0, line.indexOf(',')), line.substring(line.lastIndexOf(',') + 1).replace(".", "").toLong)
        }.reduceByKey(_ + _, partitions)
          .map { case (key, cents) => s"$key\t${java.math.BigDecimal.valueOf(cents, 2)}" }
    }
    result.saveAsTextFile(target)
  }
}
