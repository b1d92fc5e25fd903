package dev.tenon.spark;

import java.io.Serializable;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import org.apache.hadoop.conf.Configuration;
import org.apache.spark.SparkEnv;
import org.apache.spark.SparkFiles;
import org.apache.spark.util.Utils;

/**
 * The files that an executor needs. Each map leads from a file's own name to the one that Spark
 * ships it under, which is made from its content.
 *
 * @param server the start of their URLs on the driver's file server, once they are there
 */
record Bundle(
    String modelName, Map<String, String> modelFiles, Map<String, String> stepFiles, String server)
    implements Serializable {
  /**
   * Spark 4 fetches a context's files for RDD jobs but not for a session's SQL jobs, so this does
   * it in the same way.
   */
  Path onExecutor(String shipped) {
    Path root = Path.of(SparkFiles.getRootDirectory());
    if (!Files.exists(root.resolve(shipped))) {
      Utils.fetchFile(
          server + shipped,
          root.toFile(),
          SparkEnv.get().conf(),
          new Configuration(),
          0,
          false,
          false);
    }
    return root.resolve(shipped);
  }
}
