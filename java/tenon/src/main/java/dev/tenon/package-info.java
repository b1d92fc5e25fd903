/**
 * Runs ONNX models with native memory that is scoped, bounded and safe to misuse.
 *
 * <p>Start with {@link dev.tenon.Environment#builder()}. Everything belongs to a {@link
 * dev.tenon.Scope} and is freed with it. Every class may be used from any thread, except a builder.
 *
 * <p>A call that fails leaves no bytes behind. It throws {@link IllegalArgumentException} for a
 * wrong name, type, shape or index, {@link dev.tenon.ClosedException} for a closed resource, {@link
 * dev.tenon.MemoryLimitException} when there is no room, and {@link NullPointerException} for a
 * null argument.
 */
package dev.tenon;
