package dev.tenon;

import dev.tenon.internal.Nullable;
import java.io.IOException;
import java.io.InputStream;

/** Finds the external data of a model that isn't in a folder, such as one in a jar. */
@FunctionalInterface
public interface DataResolver {
  /**
   * Opens a data file, which Tenon reads from the front and closes.
   *
   * @param location as the model names it; it is relative and never leads upwards
   * @return null if there is no such file
   */
  @Nullable
  InputStream open(String location) throws IOException;
}
