package dev.tenon;

import dev.tenon.internal.Nullable;

/** What an environment keeps track of only on request. It refers to no resource. */
record Monitors(@Nullable Origins origins, @Nullable Beans beans) {
  static final Monitors NONE = new Monitors(null, null);

  /** After a model or environment may have been closed. */
  void dropClosedBeans() {
    if (beans != null) {
      beans.dropClosed();
    }
  }
}
