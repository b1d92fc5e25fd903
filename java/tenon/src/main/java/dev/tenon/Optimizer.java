package dev.tenon;

/**
 * How gradients change the weights. The formulas and the defaults are PyTorch's. The settings are
 * checked when a trainer is built.
 */
public sealed interface Optimizer {
  /** Returns the learning rate, which a {@link Schedule} scales. */
  double learningRate();

  /** Stochastic gradient descent with no momentum and no weight decay. */
  static Sgd sgd(double learningRate) {
    return new Sgd(learningRate, 0, 0);
  }

  /** AdamW with betas of 0.9 and 0.999, an epsilon of 1e-8 and a weight decay of 0.01. */
  static AdamW adamW(double learningRate) {
    return new AdamW(learningRate, 0.01, 0.9, 0.999, 1e-8);
  }

  /**
   * Stochastic gradient descent.
   *
   * @param learningRate the size of a step
   * @param weightDecay the share of each weight that is added to its gradient
   * @param momentum the share of the last step's direction that is kept
   */
  record Sgd(double learningRate, double weightDecay, double momentum) implements Optimizer {
    /** Returns a copy with this momentum. */
    public Sgd withMomentum(double share) {
      return new Sgd(learningRate, weightDecay, share);
    }

    /** Returns a copy with this weight decay. */
    public Sgd withWeightDecay(double share) {
      return new Sgd(learningRate, share, momentum);
    }
  }

  /**
   * Adam, with weight decay kept apart from the gradient.
   *
   * @param learningRate the size of a step
   * @param weightDecay the share of each weight that a step of size 1 would take away
   * @param beta1 the share of the gradients' running mean that is kept
   * @param beta2 the same for their squares
   * @param epsilon what is added to the root of that
   */
  record AdamW(double learningRate, double weightDecay, double beta1, double beta2, double epsilon)
      implements Optimizer {
    /** Returns a copy with this weight decay. */
    public AdamW withWeightDecay(double share) {
      return new AdamW(learningRate, share, beta1, beta2, epsilon);
    }
  }
}
