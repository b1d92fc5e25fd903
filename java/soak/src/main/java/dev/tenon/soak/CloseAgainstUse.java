package dev.tenon.soak;

import dev.tenon.ClosedException;
import dev.tenon.Environment;
import dev.tenon.Model;
import dev.tenon.Scope;
import dev.tenon.Tensor;
import java.util.Map;
import java.util.function.Supplier;
import org.openjdk.jcstress.annotations.Actor;
import org.openjdk.jcstress.annotations.Arbiter;
import org.openjdk.jcstress.annotations.Expect;
import org.openjdk.jcstress.annotations.JCStressTest;
import org.openjdk.jcstress.annotations.Outcome;
import org.openjdk.jcstress.annotations.State;
import org.openjdk.jcstress.infra.results.II_Result;

/**
 * Races for jcstress. The first result is 1 for the right answer and 0 for a ClosedException; the
 * second is the bytes left.
 */
@Outcome(
    id = {"1, 0", "0, 0"},
    expect = Expect.ACCEPTABLE)
@Outcome(expect = Expect.FORBIDDEN)
public class CloseAgainstUse {
  private static final Environment ENV = Environment.builder().threads(1).build();
  private static final Model ADD = ENV.load(Soak.testModel("add"));

  private final Scope outer = ENV.newScope("outer");
  private final long empty = outer.liveBytes();
  final Scope scope = outer.newScope("scope");
  final Tensor three = scope.tensor(new float[] {3}, 1);

  static int outcome(float expected, Supplier<Tensor> use) {
    try {
      return use.get().toFloatArray()[0] == expected ? 1 : -1;
    } catch (ClosedException e) {
      return 0;
    }
  }

  final int bytesLeft() {
    try (outer) {
      scope.close();
      return (int) (outer.liveBytes() - empty);
    }
  }

  /** Races closing a tensor against reading it. */
  @JCStressTest
  @State
  public static class Read extends CloseAgainstUse {
    @Actor
    public void use(II_Result result) {
      result.r1 = outcome(3, () -> three);
    }

    @Actor
    public void close() {
      three.close();
    }

    @Arbiter
    public void count(II_Result result) {
      result.r2 = bytesLeft();
    }
  }

  /** Races closing a scope against a run in it. */
  @JCStressTest
  @State
  public static class Run extends CloseAgainstUse {
    @Actor
    public void use(II_Result result) {
      result.r1 =
          outcome(9, () -> ADD.run(scope, Map.of("a", three, "b", three)).tensor("product"));
    }

    @Actor
    public void close() {
      scope.close();
    }

    @Arbiter
    public void count(II_Result result) {
      result.r2 = bytesLeft();
    }
  }

  /** Races closing a scope against moving a tensor into a new child of it. */
  @JCStressTest
  @State
  public static class Move extends CloseAgainstUse {
    @Actor
    public void use(II_Result result) {
      result.r1 = outcome(3, () -> three.moveTo(scope.newScope("child")));
    }

    @Actor
    public void close() {
      scope.close();
    }

    @Arbiter
    public void count(II_Result result) {
      result.r2 = bytesLeft();
    }
  }
}
