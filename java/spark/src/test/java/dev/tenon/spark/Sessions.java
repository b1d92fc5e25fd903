package dev.tenon.spark;

import static java.util.Objects.requireNonNull;

import java.nio.FloatBuffer;
import java.nio.file.Path;
import java.util.List;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;

final class Sessions {
  private Sessions() {}

  static SparkSession.Builder on(String master) {
    return SparkSession.builder()
        .master(master)
        .config("spark.driver.host", "127.0.0.1")
        .config("spark.driver.bindAddress", "127.0.0.1")
        .config("spark.ui.enabled", false)
        .config("spark.log.level", "ERROR");
  }

  static String file(String variable, String name) {
    return Path.of(requireNonNull(System.getenv(variable)), name).toString();
  }

  static OnnxTransformer transformer(String model) {
    return new OnnxTransformer().setModelPath(file("TENON_TEST_MODELS", model + ".onnx"));
  }

  /** The columns "id" and "features", which are {@link #features} of it. */
  static Dataset<Row> rows(SparkSession spark, long count, int partitions) {
    return spark
        .range(0, count, 1, partitions)
        .selectExpr(
            "id", "transform(sequence(1, 20), k -> cast(id * k % 1009 as float)) as features");
  }

  static float[] features(long id) {
    float[] features = new float[20];
    for (int k = 1; k <= 20; k++) {
      features[k - 1] = (float) (id * k % 1009);
    }
    return features;
  }

  static float[] floats(Row row, int column) {
    List<Float> values = row.getList(column);
    FloatBuffer buffer = FloatBuffer.allocate(values.size());
    values.forEach(buffer::put);
    return buffer.array();
  }
}
