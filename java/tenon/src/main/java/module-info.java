/** Runs ONNX models with native memory that is scoped, bounded and safe to misuse. */
module dev.tenon {
  requires static java.management;
  requires static jdk.jfr;

  exports dev.tenon;
}
