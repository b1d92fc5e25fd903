package dev.tenon.djl;

import ai.djl.engine.Engine;
import ai.djl.engine.EngineProvider;

/** Lets DJL find the engine named {@code Tenon}. */
public final class TenonEngineProvider implements EngineProvider {
  /** For the service loader. */
  public TenonEngineProvider() {}

  @Override
  public String getEngineName() {
    return TenonEngine.NAME;
  }

  @Override
  public int getEngineRank() {
    return TenonEngine.RANK;
  }

  @Override
  public Engine getEngine() {
    return TenonEngine.INSTANCE;
  }
}
