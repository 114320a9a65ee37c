/** Steps through the handler of a poll in a compiled loop, which only a safepoint reaches. */
final class Polls {
  private static final int ROUNDS_BEFORE_SAFEPOINT = 3;
  private static volatile long rounds;
  private static volatile long lastRound;

  private Polls() {}

  static void compile() {
    for (int i = 0; i < 20_000; i++) {
      lastRound = rounds + 20;
      spinApart();
    }
  }

  static void stepThroughSafepoint() {
    rounds = 0;
    lastRound = Long.MAX_VALUE;
    new Thread(Polls::interrupt).start();
    Probe.setStepping(true);
    spinApart();
    Probe.setStepping(false);
  }

  private static void interrupt() {
    while (rounds < ROUNDS_BEFORE_SAFEPOINT) {
      Thread.yield();
    }
    Thread.getAllStackTraces();
    lastRound = 0;
  }

  private static void spinApart() {
    while (rounds < lastRound) {
      rounds++;
    }
  }
}
