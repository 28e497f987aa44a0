package dev.tidepool.sizing;

/** The mean and variance of weighted values, each of which may be uncertain. */
final class Mixture {
  double weight = 1e-100;
  private double sum;
  private double squares;

  void add(double chance, double mean, double variance) {
    weight += chance;
    sum += chance * mean;
    squares += chance * (variance + mean * mean);
  }

  /** Adds a distribution as a noisy measurement leaves it, weighted by how well it foresaw that. */
  void addUpdated(double chance, double mean, double variance, double seen, double noise) {
    double spread = variance + noise;
    // Student's density with 15 degrees of freedom, which forgives an outlier.
    double miss = 1 + (seen - mean) * (seen - mean) / spread / 15;
    double fourth = miss * miss * miss * miss;
    double density = 0.392 / (fourth * fourth * Math.sqrt(spread));
    add(chance * density, mean + (seen - mean) * variance / spread, variance * noise / spread);
  }

  /** A copy to which one value has been added. */
  Mixture with(double chance, double value) {
    Mixture copy = new Mixture();
    copy.add(weight, mean(), variance());
    copy.add(chance, value, 0);
    return copy;
  }

  void scale(double factor) {
    weight *= factor;
    sum *= factor;
    squares *= factor;
  }

  double mean() {
    return sum / weight;
  }

  double variance() {
    return Math.max(0, squares / weight - mean() * mean());
  }
}
