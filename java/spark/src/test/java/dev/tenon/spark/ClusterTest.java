package dev.tenon.spark;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import dev.tenon.Environment;
import dev.tenon.Model;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import org.apache.spark.api.java.function.MapPartitionsFunction;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Encoders;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

@Tag("slow")
class ClusterTest {
  private static final int ROWS = 1_000_000;

  /** Two executors of two cores, each in a JVM of its own. */
  private static SparkSession cluster() throws IOException {
    Files.createDirectories(Path.of(Sessions.file("SPARK_HOME", "jars")));
    return Sessions.on("local-cluster[2,2,1024]")
        .config("spark.executor.extraClassPath", System.getProperty("java.class.path"))
        .config("spark.executor.extraJavaOptions", "-XX:+UseSerialGC -XX:TieredStopAtLevel=1")
        .config("spark.scheduler.minRegisteredResourcesRatio", 1.0)
        .getOrCreate();
  }

  /**
   * Checks each row against this JVM's result, and returns each task's count, process and tree of
   * scopes.
   */
  private static MapPartitionsFunction<Row, String> check(float[][] expected, String killMark) {
    return rows -> {
      long count = 0;
      while (rows.hasNext()) {
        Row row = rows.next();
        if (row.getLong(0) == ROWS / 2 + 1000 && new File(killMark).createNewFile()) {
          Runtime.getRuntime().halt(137);
        }
        count +=
            Arrays.equals(
                    expected[(int) (row.getLong(0) % expected.length)], Sessions.floats(row, 2))
                ? 1
                : 0;
      }
      return List.of(
              count + ";" + ProcessHandle.current().pid() + ";" + Models.environment().dump())
          .iterator();
    };
  }

  @Test
  void aMillionRowsMatchOneJvmWithOneModelPerExecutorThoughOneDies(@TempDir Path folder)
      throws Exception {
    float[][] expected = new float[1009][];
    try (Environment env = Environment.builder().build()) {
      Model model = env.load(Path.of(Sessions.file("TENON_TEST_MODELS", "mlp_external.onnx")));
      Arrays.setAll(
          expected,
          id ->
              model
                  .run(env, Map.of("x", env.tensor(Sessions.features(id), 1, 20)))
                  .tensor("y")
                  .toFloatArray());
    }
    try (SparkSession spark = cluster()) {
      Dataset<Row> scored =
          Sessions.transformer("mlp_external")
              .addInput("x", "features")
              .addOutput("y", "y")
              .transform(Sessions.rows(spark, ROWS, 16));
      List<String[]> tasks =
          scored
              .mapPartitions(check(expected, folder + "/killed"), Encoders.STRING())
              .collectAsList()
              .stream()
              .map(report -> report.split(";", 3))
              .toList();
      assertTrue(Files.exists(folder.resolve("killed")));
      assertEquals(ROWS, tasks.stream().mapToLong(task -> Long.parseLong(task[0])).sum());
      Set<Long> processes =
          tasks.stream().map(task -> Long.valueOf(task[1])).collect(Collectors.toSet());
      assertTrue(processes.size() >= 2 && !processes.contains(ProcessHandle.current().pid()));
      for (String[] task : tasks) {
        assertEquals(
            1, task[2].lines().filter(line -> line.strip().startsWith("model ")).count(), task[2]);
        assertTrue(task[2].contains("limit 288.0 MiB"), task[2]);
      }
    }
  }
}
