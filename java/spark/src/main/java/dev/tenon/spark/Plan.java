package dev.tenon.spark;

import static java.util.Objects.requireNonNullElse;

import java.io.Serializable;
import java.util.List;
import java.util.Map;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.StructType;

/**
 * How rows are scored, as the driver has checked it.
 *
 * @param steps their class, or an empty string
 * @param columns the index of each input's column, in the steps' order if there are any
 * @param outputs the name behind each new column; those are the last of the schema
 */
record Plan(
    StructType schema,
    String steps,
    Map<String, Integer> columns,
    List<String> outputs,
    int batchSize)
    implements Serializable {
  DataType outputType(int index) {
    return schema.fields()[schema.size() - outputs.size() + index].dataType();
  }

  static Steps newSteps(String className) {
    try {
      ClassLoader loader =
          requireNonNullElse(
              Thread.currentThread().getContextClassLoader(), Plan.class.getClassLoader());
      return Class.forName(className, false, loader)
          .asSubclass(Steps.class)
          .getConstructor()
          .newInstance();
    } catch (ReflectiveOperationException e) {
      throw new IllegalArgumentException(
          "the steps "
              + className
              + " must be on the class path, with a public constructor without arguments",
          e);
    }
  }
}
