package dev.tenon.spark;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import ai.onnxruntime.OnnxTensor;
import ai.onnxruntime.OrtEnvironment;
import ai.onnxruntime.OrtSession;
import java.io.IOException;
import java.nio.FloatBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Stream;
import org.apache.spark.api.java.function.MapPartitionsFunction;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Encoders;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.RowFactory;
import org.apache.spark.sql.SparkSession;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Prints rows a second beside a plain mapPartitions over ONNX Runtime. `make bench` runs it. */
@Tag("bench")
class ThroughputTest {
  private static final int BATCH = 256;

  /**
   * As it is usually written: a session with default options for each partition, and rows in
   * batches.
   */
  private static MapPartitionsFunction<Row, Row> onOrt(
      String file, String input, int width, String output) {
    return rows -> {
      OrtEnvironment ort = OrtEnvironment.getEnvironment();
      ort.setTelemetry(false);
      List<Row> scored = new ArrayList<>();
      try (OrtSession session = ort.createSession(file)) {
        while (rows.hasNext()) {
          List<Row> batch = new ArrayList<>();
          FloatBuffer features = FloatBuffer.allocate(BATCH * width);
          while (batch.size() < BATCH && rows.hasNext()) {
            batch.add(rows.next());
            features.put(Sessions.floats(batch.get(batch.size() - 1), 1));
          }
          try (OnnxTensor x =
                  OnnxTensor.createTensor(ort, features.flip(), new long[] {batch.size(), width});
              OrtSession.Result result = session.run(Map.of(input, x), Set.of(output))) {
            float[][] scores = (float[][]) result.get(0).getValue();
            for (int i = 0; i < scores.length; i++) {
              scored.add(RowFactory.create(batch.get(i).get(0), batch.get(i).get(1), scores[i]));
            }
          }
        }
      }
      return scored.iterator();
    };
  }

  private static void compare(
      SparkSession spark, String title, String file, String input, int width, String output) {
    int count = 1_000_000;
    Dataset<Row> rows =
        spark
            .range(0, count, 1, 16)
            .selectExpr(
                "id",
                "transform(sequence(1, "
                    + width
                    + "), k -> cast(sin(id * k) as float)) as features")
            .cache();
    Dataset<Row> tenon =
        new OnnxTransformer()
            .setModelPath(file)
            .addInput(input, "features")
            .addOutput(output, "y")
            .transform(rows);
    List<Dataset<Row>> engines =
        List.of(
            tenon,
            rows.mapPartitions(onOrt(file, input, width, output), Encoders.row(tenon.schema())));
    Function<Dataset<Row>, Double> mean =
        scored -> scored.selectExpr("avg(y[0])").first().getDouble(0);
    assertEquals(mean.apply(engines.get(1)), mean.apply(engines.get(0)), 1e-6);
    double[][] rates = new double[2][3];
    for (int turn = 0; turn < 6; turn++) {
      long start = System.nanoTime();
      assertTrue(mean.apply(engines.get(turn % 2)) > 0);
      rates[turn % 2][turn / 2] = count * 1e9 / (double) (System.nanoTime() - start);
    }
    Stream.of(rates).forEach(Arrays::sort);
    System.out.printf(
        Locale.ROOT,
        "| %s | %,.0f | %,.0f | %.2f |%n",
        title,
        rates[0][1],
        rates[1][1],
        rates[0][1] / rates[1][1]);
    rows.unpersist();
  }

  @Test
  void rowsASecond() throws IOException {
    try (SparkSession spark = Sessions.on("local[2]").getOrCreate()) {
      System.out.println("| Rows a second, 2 tasks | Tenon | ORT | Over ORT |\n|---|--:|--:|--:|");
      compare(spark, "20 features", Sessions.file("TENON_TEST_MODELS", "mlp.onnx"), "x", 20, "y");
      compare(
          spark,
          "LightGBM, 500 trees",
          Sessions.file("TENON_EXPORTS", "lightgbm_500/model.onnx"),
          "X",
          30,
          "probabilities");
    }
  }
}
