package dev.tenon.djl;

import ai.djl.Device;
import ai.djl.engine.Engine;
import dev.tenon.Environment;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

final class TenonEngine extends Engine {
  static final String NAME = "Tenon";

  /**
   * As DJL ranks its own ONNX engine, so that adding the jar doesn't change an application's
   * default.
   */
  static final int RANK = 10;

  static final TenonEngine INSTANCE = new TenonEngine();

  private final Map<String, TenonManager> system = new ConcurrentHashMap<>();

  private TenonEngine() {}

  /** Opened on first use, so that a failure is an ordinary exception each time. */
  TenonManager systemManager() {
    return system.computeIfAbsent(
        "djl", name -> TenonManager.system(Environment.builder().name(name).build()));
  }

  /** No other engine does any of the maths. */
  @Override
  @SuppressWarnings("NullAway")
  public Engine getAlternativeEngine() {
    return null;
  }

  @Override
  public String getEngineName() {
    return NAME;
  }

  @Override
  public int getRank() {
    return RANK;
  }

  @Override
  public String getVersion() {
    return Environment.version();
  }

  /** A GPU is used when it is asked for, and never by default. */
  @Override
  public boolean hasCapability(String capability) {
    return false;
  }

  @Override
  public ai.djl.Model newModel(String name, Device device) {
    return new TenonModel(name, newBaseManager(device));
  }

  @Override
  public TenonManager newBaseManager() {
    return newBaseManager(Device.cpu());
  }

  @Override
  public TenonManager newBaseManager(Device device) {
    return systemManager().newSubManager(device);
  }
}
