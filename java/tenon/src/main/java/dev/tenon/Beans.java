package dev.tenon;

import dev.tenon.internal.Diagnostics;
import dev.tenon.internal.Native;
import dev.tenon.internal.Utf8;
import java.lang.management.ManagementFactory;
import java.util.HashMap;
import java.util.Map;
import java.util.function.LongSupplier;
import javax.management.InstanceAlreadyExistsException;
import javax.management.InstanceNotFoundException;
import javax.management.JMException;
import javax.management.MBeanServer;
import javax.management.ObjectName;
import javax.management.StandardMBean;

/**
 * One environment's JMX beans. They hold only handles, so a forgotten scope is still reclaimed.
 * Only this class needs java.management, which a runtime may lack.
 */
final class Beans {
  private final MBeanServer server = ManagementFactory.getPlatformMBeanServer();
  private final Map<Long, ObjectName> names = new HashMap<>();
  private final String environment;

  Beans(long handle, String name, Diagnostics diagnostics) {
    environment = ObjectName.quote(name);
    register(
        handle,
        "type=Environment,name=" + environment,
        new StandardMBean(new Memory(handle, diagnostics::refusals), MemoryMXBean.class, true));
  }

  void addModel(long handle, String name) {
    register(
        handle,
        "type=Model,environment=" + environment + ",name=" + ObjectName.quote(name),
        new StandardMBean(new Runs(handle), ModelMXBean.class, true));
    // Its scope may have been closed meanwhile.
    dropClosed();
  }

  synchronized void dropClosed() {
    names
        .entrySet()
        .removeIf(entry -> !Native.isOpen(entry.getKey()) && unregister(entry.getValue()));
  }

  /** Names may repeat, also across class loaders, so each gets the least number that is free. */
  private synchronized void register(long handle, String keys, StandardMBean bean) {
    for (int id = 1; !names.containsKey(handle); id++) {
      try {
        names.put(
            handle,
            server
                .registerMBean(bean, new ObjectName("dev.tenon:" + keys + ",id=" + id))
                .getObjectName());
      } catch (InstanceAlreadyExistsException taken) {
        // The next number may be free.
      } catch (JMException e) {
        throw new TenonException("cannot register " + keys + " with JMX", e);
      }
    }
  }

  private boolean unregister(ObjectName name) {
    try {
      server.unregisterMBean(name);
      return true;
    } catch (JMException e) {
      return e instanceof InstanceNotFoundException;
    }
  }

  private static class Memory implements MemoryMXBean {
    final long handle;
    private final LongSupplier refusals;

    Memory(long handle, LongSupplier refusals) {
      this.handle = handle;
      this.refusals = refusals;
    }

    @Override
    public long getLiveBytes() {
      return Native.liveBytes(handle);
    }

    @Override
    public long getPeakBytes() {
      return Native.peakBytes(handle);
    }

    @Override
    public long getLimitBytes() {
      return Native.limitBytes(handle);
    }

    @Override
    public long getRefusals() {
      return refusals.getAsLong();
    }

    @Override
    public String dump() {
      return Utf8.decode(Native.dump(handle));
    }
  }

  private static final class Runs extends Memory implements ModelMXBean {
    Runs(long handle) {
      super(handle, () -> RunStatistics.of(handle).tooLarge());
    }

    @Override
    public long getRuns() {
      return RunStatistics.of(handle).succeeded();
    }

    @Override
    public double getRunSeconds() {
      return RunStatistics.of(handle).time().toNanos() / 1e9;
    }

    @Override
    public long getRunning() {
      return RunStatistics.of(handle).running();
    }

    @Override
    public long getQueued() {
      return RunStatistics.of(handle).queued();
    }

    @Override
    public long getBusy() {
      return RunStatistics.of(handle).busy();
    }

    @Override
    public long getCancelled() {
      return RunStatistics.of(handle).cancelled();
    }

    @Override
    public long getFailed() {
      return RunStatistics.of(handle).failed();
    }
  }
}
