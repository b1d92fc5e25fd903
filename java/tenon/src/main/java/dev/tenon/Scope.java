package dev.tenon;

import static java.util.Objects.requireNonNull;

import dev.tenon.internal.Diagnostics;
import dev.tenon.internal.Native;
import dev.tenon.internal.Nullable;
import dev.tenon.internal.Utf8;
import java.io.InputStream;
import java.lang.ref.Reference;
import java.nio.Buffer;
import java.nio.ByteBuffer;
import java.nio.DoubleBuffer;
import java.nio.FloatBuffer;
import java.nio.IntBuffer;
import java.nio.LongBuffer;
import java.nio.ShortBuffer;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.OptionalLong;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;

/**
 * A node in a tree of lifetimes. Every native byte is charged to a scope before it is allocated,
 * and counts against the limits of that scope and all above it. Closing a scope frees all that is
 * in and below it.
 *
 * <p>The {@code tensor} methods copy flat, row-major data, whose length must be the product of the
 * shape. With no shape the tensor is a scalar.
 *
 * <p>A scope that becomes unreachable while open is reclaimed after a garbage collection, and
 * reported. That is a safety net: the collector doesn't feel native memory, so it may come late.
 */
public sealed class Scope extends Resource permits Environment {
  static final long NO_LIMIT = -1;

  final Diagnostics diagnostics;
  final Reclaimer reclaimer;

  private final String name;
  private final long limit;
  private final Allocator allocator;
  private final Attachments attachments;

  /**
   * Whether a bean may have to go when this scope closes. Most scopes are requests, which have
   * none.
   */
  private volatile boolean hasBeans;

  Scope(
      long handle,
      @Nullable Scope parent,
      String name,
      long limit,
      Allocator allocator,
      Diagnostics diagnostics,
      Monitors monitors) {
    super(handle, parent, monitors);
    this.hasBeans = parent == null;
    this.name = name;
    this.limit = limit;
    this.allocator = allocator;
    this.diagnostics = diagnostics;
    this.attachments = new Attachments(this, parent == null ? null : parent.attachments);
    this.reclaimer = new Reclaimer(this, noun(), name, diagnostics);
  }

  /** Opens a child scope with no limit of its own. */
  public final Scope newScope(String name) {
    return newChild(name, NO_LIMIT, null);
  }

  /** Opens a child scope that, with all below it, may hold at most {@code memoryLimit} bytes. */
  public final Scope newScope(String name, long memoryLimit) {
    return newChild(name, checkLimit(memoryLimit), null);
  }

  /** Opens a child scope whose bytes come from {@code allocator}. */
  public final Scope newScope(String name, Allocator allocator) {
    return newChild(name, NO_LIMIT, requireNonNull(allocator));
  }

  /** Opens a child scope with a limit in bytes, which come from {@code allocator}. */
  public final Scope newScope(String name, long memoryLimit, Allocator allocator) {
    return newChild(name, checkLimit(memoryLimit), requireNonNull(allocator));
  }

  /**
   * Opens a child scope on a device. Its tensors live there, and the models that it loads run
   * there.
   *
   * @throws UnsupportedOperationException without Tenon's CUDA back end, a driver or that device
   */
  public final Scope newScope(String name, Device device) {
    return newChild(name, NO_LIMIT, Allocator.defaultOf(device));
  }

  /** The same with a limit, which counts its bytes on the device and on the host together. */
  public final Scope newScope(String name, long memoryLimit, Device device) {
    return newChild(name, checkLimit(memoryLimit), Allocator.defaultOf(device));
  }

  /** Makes an empty slot, for state that outlives the requests that update it. */
  public final Slot newSlot(String name) {
    byte[] utf8 = Utf8.encode(name);
    return new Slot(
        allocate(() -> Native.newScope(handle, utf8, NO_LIMIT, Native.PARENTS_ALLOCATOR, true)),
        this,
        name);
  }

  /** Makes an empty slot for a model that is replaced while it serves. */
  public final ModelSlot newModelSlot(String name) {
    return new ModelSlot(newScope(name));
  }

  /**
   * Reserves a pool, whose {@code bytes} are charged to this scope and made resident now. Scopes
   * that draw on it don't compete for memory with any others.
   */
  public final Allocator newPool(String name, long bytes) {
    if (bytes <= 0) {
      throw new IllegalArgumentException("a pool needs a size above 0, got " + bytes);
    }
    byte[] utf8 = Utf8.encode(name);
    return new Allocator(allocate(() -> Native.newPool(handle, utf8, bytes)), this, name, device());
  }

  /** Loads a model with the default options. See {@link #load(Path, LoadOptions)}. */
  public final Model load(Path file) {
    return load(file, LoadOptions.defaults());
  }

  /**
   * Loads a model. Its weights, and the working space of all its runs, are charged to this scope.
   * It doesn't depend on its files afterwards.
   *
   * @throws InvalidModelException if the file is not a well-formed ONNX model
   * @throws UnsupportedOperationException if it has operators that Tenon lacks; all are listed
   * @throws java.io.UncheckedIOException if a file can't be read
   */
  public final Model load(Path file, LoadOptions options) {
    return Model.load(this, ModelSource.of(file, options), options);
  }

  /** Loads a model from the bytes of an ONNX file. See {@link #load(Path, LoadOptions)}. */
  public final Model load(byte[] onnx) {
    return load(onnx, LoadOptions.defaults());
  }

  /** Loads a model from the bytes of an ONNX file. See {@link #load(Path, LoadOptions)}. */
  public final Model load(byte[] onnx, LoadOptions options) {
    return Model.load(this, ModelSource.of(onnx, options), options);
  }

  /** Loads a model from a stream, which is left open. See {@link #load(Path, LoadOptions)}. */
  public final Model load(InputStream onnx) {
    return load(onnx, LoadOptions.defaults());
  }

  /** Loads a model from a stream, which is left open. See {@link #load(Path, LoadOptions)}. */
  public final Model load(InputStream onnx, LoadOptions options) {
    return Model.load(this, ModelSource.of(onnx, options), options);
  }

  /** Makes a float32 tensor. */
  public final Tensor tensor(float[] data, long... shape) {
    return tensor(FloatBuffer.wrap(data), shape);
  }

  /** Makes a float64 tensor. */
  public final Tensor tensor(double[] data, long... shape) {
    return tensor(DoubleBuffer.wrap(data), shape);
  }

  /** Makes an int64 tensor. */
  public final Tensor tensor(long[] data, long... shape) {
    return tensor(LongBuffer.wrap(data), shape);
  }

  /** Makes an int32 tensor. */
  public final Tensor tensor(int[] data, long... shape) {
    return tensor(IntBuffer.wrap(data), shape);
  }

  /** Makes an int16 tensor. */
  public final Tensor tensor(short[] data, long... shape) {
    return tensor(ShortBuffer.wrap(data), shape);
  }

  /** Makes an int8 tensor. For uint8, see {@link #tensor(ElementType, Buffer, long...)}. */
  public final Tensor tensor(byte[] data, long... shape) {
    return tensor(ByteBuffer.wrap(data), shape);
  }

  /** Makes a bool tensor. */
  public final Tensor tensor(boolean[] data, long... shape) {
    return Transfers.fromBooleans(this, data, shape.clone());
  }

  /**
   * Makes a string tensor.
   *
   * @throws IllegalArgumentException if a string has an unpaired surrogate
   */
  public final Tensor tensor(String[] data, long... shape) {
    return Transfers.fromStrings(this, data, shape.clone());
  }

  /**
   * Makes a tensor of the buffer's own element type from what lies between its position and its
   * limit. The position doesn't move.
   */
  public final Tensor tensor(Buffer data, long... shape) {
    return tensor(Primitive.of(data).defaultType(), data, shape);
  }

  /**
   * Makes a tensor of {@code type} from the bits between the buffer's position and its limit. The
   * position doesn't move.
   *
   * @param data a {@link ByteBuffer}, which is read in its own byte order (big-endian unless you
   *     set it), or a buffer of the primitive that {@code type} names
   */
  public final Tensor tensor(ElementType type, Buffer data, long... shape) {
    return Transfers.fromBuffer(this, type, data, shape.clone());
  }

  /** Makes an int64 tensor [rows, longest row], with {@code padding} after the shorter rows. */
  public final Tensor padded(long[][] rows, long padding) {
    return Transfers.fromRows(this, rows, padding, false);
  }

  /** Makes the int64 mask that goes with {@link #padded}: 1 for an element, 0 for padding. */
  public final Tensor mask(long[][] rows) {
    return Transfers.fromRows(this, rows, 0, true);
  }

  /** Makes a copy of a tensor, on this scope's device. */
  public final Tensor copyOf(Tensor tensor) {
    return new Tensor(
        allocate(() -> Native.copy(handle, tensor.handle), tensor),
        this,
        tensor.type(),
        tensor.shape(),
        null);
  }

  /** Returns maths on tensors, whose results belong to this scope. */
  public final Ops ops() {
    return new Ops(this);
  }

  /**
   * Has {@code attachment} closed when this scope is, and returns it. Attaching it again changes
   * nothing. A scope with attachments is not reclaimed while its parent is reachable.
   *
   * @throws ClosedException if this scope is closed; the attachment has then been closed too
   */
  public final <T extends AutoCloseable> T attach(T attachment) {
    if (attachments.add(requireNonNull(attachment))) {
      return attachment;
    }
    ClosedException closed = closedException();
    try {
      Attachments.closeAll(List.of(attachment), this);
    } catch (RuntimeException e) {
      closed.addSuppressed(e);
    }
    throw closed;
  }

  /** Takes an attachment back unclosed. Returns false if it isn't attached, or is being closed. */
  public final boolean detach(AutoCloseable attachment) {
    return attachments.remove(requireNonNull(attachment));
  }

  /**
   * Stops the runs that work for this scope or one below it, now and later, with a {@link
   * java.util.concurrent.CancellationException}. Its tensors can still be read. Any thread may call
   * it, also once the scope is closed.
   */
  public final void cancel() {
    Native.cancel(handle);
  }

  /**
   * Stops the runs that work for this scope or one below it with a {@link DeadlineException}, once
   * {@code fromNow} has passed. It replaces this scope's earlier deadline, and those above still
   * hold.
   */
  public final void setDeadline(Duration fromNow) {
    perform(() -> Native.setDeadline(handle, TimeUnit.NANOSECONDS.convert(fromNow)));
  }

  /** Returns the name that this scope has in dumps and messages. */
  public final String name() {
    return name;
  }

  /** Returns this scope's own limit in bytes. The limits above it apply as well. */
  public final OptionalLong memoryLimit() {
    return limit == NO_LIMIT ? OptionalLong.empty() : OptionalLong.of(limit);
  }

  /** Returns where this scope's bytes come from. */
  public final Allocator allocator() {
    return allocator;
  }

  /** Returns where this scope's memory lives. */
  public final Device device() {
    return allocator.device();
  }

  /** Returns the bytes now charged to this scope and all below it. */
  public final long liveBytes() {
    return call(() -> Native.liveBytes(handle));
  }

  /** Returns the most that {@link #liveBytes} has ever been. */
  public final long peakBytes() {
    return call(() -> Native.peakBytes(handle));
  }

  /** Returns the tree from here down with its bytes, a line each and the largest first. */
  public final String dump() {
    Origins origins = monitors.origins();
    return Utf8.decode(call(() -> Native.dump(handle)))
        + (origins == null ? "" : origins.summary());
  }

  @Override
  public final boolean isClosed() {
    return firstClosed() != null;
  }

  /**
   * Closes this scope and all below it, without waiting. Runs that work for it stop with {@link
   * ClosedException}. Closing it again does nothing.
   *
   * <p>Attachments close first, on this thread and outside locks, while the tensors can still be
   * read. They go newest first; a child's go together, at the place of its first. One that fails
   * doesn't stop the rest: its exception is thrown at the end with any others suppressed, inside a
   * {@link TenonException} if it is a checked one.
   */
  @Override
  public final void close() {
    List<AutoCloseable> due = attachments.beginClose();
    reclaimer.dismiss();
    if (due == null) {
      return;
    }
    try {
      Attachments.closeAll(due, this);
    } finally {
      Native.close(handle);
      if (hasBeans) {
        monitors.dropClosedBeans();
      }
      Reference.reachabilityFence(this);
    }
  }

  @Override
  public final String toString() {
    return noun() + " " + Utf8.quote(name);
  }

  /** As {@link #call}, for a call that charges this scope. */
  final <T> T allocate(Supplier<T> nativeCall, @Nullable Resource... others) {
    if (isClosed()) {
      throw closedException();
    }
    try {
      return call(nativeCall, others);
    } catch (MemoryLimitException e) {
      diagnostics.refusal(name, String.valueOf(e.getMessage()));
      Origins origins = monitors.origins();
      throw origins == null ? e : new MemoryLimitException(e.getMessage() + origins.summary());
    }
  }

  final void addBean(Model model) {
    Beans beans = monitors.beans();
    if (beans != null) {
      for (Resource above = this; above instanceof Scope scope; above = scope.owner) {
        scope.hasBeans = true;
      }
      beans.addModel(model.handle, model.name());
    }
  }

  static long checkLimit(long bytes) {
    if (bytes < 0) {
      throw new IllegalArgumentException("a memory limit cannot be negative, got " + bytes);
    }
    return bytes;
  }

  private String noun() {
    return owner == null ? "environment" : "scope";
  }

  private Scope newChild(String childName, long childLimit, @Nullable Allocator chosen) {
    byte[] utf8 = Utf8.encode(childName);
    Allocator source = chosen == null ? allocator : chosen;
    long sourceHandle = chosen == null ? Native.PARENTS_ALLOCATOR : chosen.handle;
    long child =
        allocate(() -> Native.newScope(handle, utf8, childLimit, sourceHandle, false), chosen);
    return new Scope(child, this, childName, childLimit, source, diagnostics, monitors);
  }
}
