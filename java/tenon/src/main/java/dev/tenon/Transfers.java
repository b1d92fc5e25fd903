package dev.tenon;

import static java.util.Objects.requireNonNull;

import dev.tenon.internal.Native;
import dev.tenon.internal.Packet;
import java.nio.Buffer;
import java.nio.ByteBuffer;
import java.nio.ReadOnlyBufferException;
import java.util.Arrays;
import java.util.function.IntSupplier;
import java.util.function.Supplier;

/**
 * Copies between Java's memory and tensors. An array is copied once. Any other buffer passes
 * through a small array, because only Java can touch it safely: its file may be cut short or its
 * arena closed at any time. The methods take over the shape that they are given.
 */
final class Transfers {
  static final int LONGEST_ARRAY = Integer.MAX_VALUE - 8;

  /** Small enough to stay in the CPU's cache between its two copies. */
  private static final int CHUNK_BYTES = 32 << 10;

  private Transfers() {}

  static Tensor fromBuffer(Scope scope, ElementType type, Buffer data, long[] shape) {
    Primitive primitive = Primitive.of(type);
    if (data instanceof ByteBuffer && data.remaining() % type.byteSize() != 0) {
      throw new IllegalArgumentException(
          data.remaining() + " bytes are not a whole number of " + type + " elements");
    }
    Buffer source = elementsOf(data, type);
    int count = source.remaining();
    int number = type.onnxNumber();
    char descriptor = primitive.descriptor();
    if (source.hasArray()) {
      Object array = source.array();
      int start = source.arrayOffset();
      return make(
          scope,
          type,
          shape,
          count,
          () -> Native.newTensor(scope.handle, number, shape, array, descriptor, start, count));
    }
    Buffer chunk = primitive.allocate(Math.min(count, CHUNK_BYTES / type.byteSize()));
    IntSupplier refill =
        () -> {
          int length = Math.min(chunk.capacity(), source.remaining());
          primitive.copy(source, source.position(), chunk, 0, length);
          source.position(source.position() + length);
          return length;
        };
    return make(
        scope,
        type,
        shape,
        count,
        () ->
            Native.newTensorInChunks(
                scope.handle, number, shape, chunk.array(), descriptor, refill, count));
  }

  static Tensor fromBooleans(Scope scope, boolean[] data, long[] shape) {
    int number = ElementType.BOOL.onnxNumber();
    return make(
        scope,
        ElementType.BOOL,
        shape,
        data.length,
        () -> Native.newTensor(scope.handle, number, shape, data, 'Z', 0, data.length));
  }

  static Tensor fromStrings(Scope scope, String[] data, long[] shape) {
    Packet packet = new Packet();
    for (String string : data) {
      packet.putString(requireNonNull(string, "a string tensor cannot hold null"));
    }
    return make(
        scope,
        ElementType.STRING,
        shape,
        data.length,
        () -> Native.newStrings(scope.handle, shape, packet.toByteArray(), data.length));
  }

  static Tensor fromRows(Scope scope, long[][] rows, long padding, boolean asMask) {
    int longest = 0;
    for (long[] row : rows) {
      longest = Math.max(longest, row.length);
    }
    if ((long) rows.length * longest > LONGEST_ARRAY) {
      throw new IllegalArgumentException(
          rows.length + " rows of " + longest + " elements are too many for one call");
    }
    long[] flat = new long[rows.length * longest];
    Arrays.fill(flat, padding);
    for (int i = 0; i < rows.length; i++) {
      int start = i * longest;
      if (asMask) {
        Arrays.fill(flat, start, start + rows[i].length, 1);
      } else {
        System.arraycopy(rows[i], 0, flat, start, rows[i].length);
      }
    }
    return scope.tensor(flat, rows.length, longest);
  }

  static void toBuffer(Tensor tensor, Buffer buffer) {
    if (buffer.isReadOnly()) {
      throw new ReadOnlyBufferException();
    }
    ElementType type = tensor.type();
    Primitive primitive = Primitive.of(type);
    Buffer target = elementsOf(buffer, type);
    int count = countThatFits(tensor, target.remaining());
    if (target.hasArray()) {
      read(tensor, 0, target, count);
    } else {
      Buffer chunk = primitive.allocate(Math.min(count, CHUNK_BYTES / type.byteSize()));
      int done = 0;
      do {
        int length = Math.min(chunk.capacity(), count - done);
        read(tensor, done, chunk, length);
        primitive.copy(chunk, 0, target, done, length);
        done += length;
      } while (done < count);
    }
    int advance = buffer instanceof ByteBuffer ? count * type.byteSize() : count;
    buffer.position(buffer.position() + advance);
  }

  static int countThatFits(Tensor tensor, int room) {
    if (tensor.size() > room) {
      throw new IllegalArgumentException(
          tensor + " has " + tensor.size() + " elements, but there is room for " + room);
    }
    return (int) tensor.size();
  }

  private static void read(Tensor tensor, int first, Buffer heap, int count) {
    char descriptor = Primitive.of(heap).descriptor();
    tensor.perform(
        () ->
            Native.read(tensor.handle, first, heap.array(), descriptor, heap.arrayOffset(), count));
  }

  /** What remains in the buffer, as a buffer of its own that starts at 0. */
  private static Buffer elementsOf(Buffer buffer, ElementType type) {
    if (buffer instanceof ByteBuffer bytes) {
      return Primitive.of(type).view(bytes);
    }
    Primitive.of(buffer).requireHolds(type);
    return buffer.slice();
  }

  private static Tensor make(
      Scope scope, ElementType type, long[] shape, int count, Supplier<Long> nativeCall) {
    if (shape.length == 0 && count != 1) {
      throw new IllegalArgumentException(
          count + " elements need a shape after them; with none, the tensor is a scalar");
    }
    return new Tensor(scope.allocate(nativeCall), scope, type, shape, null);
  }
}
