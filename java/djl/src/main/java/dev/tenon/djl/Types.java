package dev.tenon.djl;

import ai.djl.Device;
import ai.djl.ndarray.types.DataType;
import dev.tenon.ElementType;
import dev.tenon.Tensor;
import java.util.Arrays;

/** DJL's types and devices as Tenon's, and the type of a result. */
final class Types {
  private Types() {}

  static ElementType toTenon(DataType type) {
    return switch (type) {
      case BOOLEAN -> ElementType.BOOL;
      case COMPLEX64, UNKNOWN -> throw leftOut("the type " + type);
      default -> ElementType.valueOf(type.name());
    };
  }

  static DataType toDjl(ElementType type) {
    if (type == ElementType.BOOL) {
      return DataType.BOOLEAN;
    }
    return Arrays.stream(DataType.values())
        .filter(each -> each.name().equals(type.name()))
        .findAny()
        .orElseThrow(() -> new UnsupportedOperationException("DJL has no type " + type));
  }

  static dev.tenon.Device toTenon(Device device) {
    if (device.isGpu()) {
      return dev.tenon.Device.cuda(device.getDeviceId());
    }
    if (!device.getDeviceType().equals(Device.Type.CPU)) {
      throw leftOut("the device " + device);
    }
    return dev.tenon.Device.CPU;
  }

  /**
   * Floats outrank integers, and those bools. Between equals, a scalar gives way to an array, and
   * else the narrower type to the wider.
   */
  static DataType common(Tensor left, Tensor right) {
    DataType a = toDjl(left.type());
    DataType b = toDjl(right.type());
    if (a == b || rank(a) != rank(b)) {
      return rank(a) > rank(b) ? a : b;
    }
    if ((left.rank() == 0) != (right.rank() == 0)) {
      return left.rank() == 0 ? b : a;
    }
    DataType wider = a.getNumOfBytes() > b.getNumOfBytes() ? a : b;
    boolean holdsBoth =
        a.getNumOfBytes() != b.getNumOfBytes()
            && (wider.getFormat() != DataType.Format.UINT || a.getFormat() == b.getFormat());
    if (holdsBoth) {
      return wider;
    }
    return a.isFloating()
        ? DataType.FLOAT32
        : switch (wider.getNumOfBytes()) {
          case 1 -> DataType.INT16;
          case 2 -> DataType.INT32;
          default -> DataType.INT64;
        };
  }

  static int rank(DataType type) {
    return type.isFloating() ? 2 : type.isInteger() ? 1 : 0;
  }

  static UnsupportedOperationException leftOut(String what) {
    return new UnsupportedOperationException("Tenon's DJL engine does not support " + what);
  }
}
