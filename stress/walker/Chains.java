import java.util.List;
import java.util.regex.Pattern;

/** No sample of Calls, at any instruction or at random, shows a chain that cannot happen. */
public final class Chains {
  private static final int ROUNDS_OF_EVERY_CALL = 24;
  private static final Pattern LEVELLED = Pattern.compile("Calls.*[a-z][0-9]");
  private static long impossible;
  private static boolean sawNamedStub;

  private Chains() {}

  /** The argument is how many samples to take at random. */
  public static void main(String[] arguments) throws Exception {
    long samples = Long.parseLong(arguments[0]);
    Calls.run0(ROUNDS_OF_EVERY_CALL);
    step("interpreted");
    Calls.run0(4_000);
    step("warming");
    Calls.run0(300_000);
    step("compiled");
    failReads(() -> stepThrough(2));
    stepThroughPolls();
    Calls.surprise = true;
    stepThrough(1);
    check("deoptimizing", "Chains.main", 50);

    sampleAtRandom(samples);
    check("at random", "Chains.main", 98);
    if (VirtualThreads.exist()) {
      Calls.yields = true;
      VirtualThreads.runAndJoin(() -> sampleAtRandom(samples));
      check("virtual thread, at random", null, 95);
      VirtualThreads.runAndJoin(Chains::stepThroughEveryCall);
      check("virtual thread, each instruction", null, 95);
    }
    Probe.check(sawNamedStub, "the copying stub does not have its own name");
    Probe.check(impossible == 0, impossible + " stacks are impossible");
  }

  private static void stepThroughEveryCall() {
    stepThrough(ROUNDS_OF_EVERY_CALL);
  }

  private static void stepThrough(int rounds) {
    Probe.setStepping(true);
    Calls.run0(rounds);
    Probe.setStepping(false);
  }

  private static void step(String state) {
    stepThroughEveryCall();
    check("each instruction, " + state, "Chains.main", 99);
  }

  private static void sampleAtRandom(long samples) {
    Probe.startTimer(47);
    for (long end = Probe.sampleCount() + samples; Probe.sampleCount() < end; ) {
      Calls.run0(1_000);
    }
    Probe.stopTimer();
  }

  private static void stepThroughPolls() {
    Polls.compile();
    Polls.stepThroughSafepoint();
    List<Probe.Stack> stacks = Probe.take();
    stacks.removeIf(stack -> !stack.leaf().name.matches("SafepointBlob|polling_page_.*"));
    Probe.check(!stacks.isEmpty(), "no sample was in a poll's handler");
    Probe.checkWhole("each instruction of a poll's handler", stacks, 100);
    for (Probe.Stack stack : stacks) {
      Probe.check(stack.has("Polls.spinApart"), "the loop is missing: " + stack);
    }
    failReads(Polls::stepThroughSafepoint);
  }

  private static void failReads(Runnable stepped) {
    Probe.startFailingReads();
    stepped.run();
    long[] counts = Probe.stopFailingReads();
    System.out.println("failing reads: " + counts[0] + " walks");
    Probe.check(counts[0] > 10_000, "too few walks");
    Probe.check(
        counts[1] == 0, counts[1] + " walks were wrong without a mark, at code " + Long.toHexString(counts[2]));
  }

  private static void check(String work, String root, double leastWholePercent) {
    List<Probe.Stack> stacks = Probe.take();
    for (Probe.Stack stack : stacks) {
      if (!isPossible(stack, root)) {
        System.out.println("  impossible: " + stack);
        impossible += stack.count;
      }
    }
    stacks.forEach(stack -> sawNamedStub |= stack.leaf().name.matches("jint_.*arraycopy.*"));
    Probe.checkWhole(work, stacks, leastWholePercent);
  }

  private static boolean isPossible(Probe.Stack stack, String root) {
    int expected = stack.isBroken() ? -1 : 0;
    Probe.Frame caller = null;
    for (Probe.Frame frame : stack.frames) {
      if (!frame.isJava()) {
        continue;
      }
      if (LEVELLED.matcher(frame.name).matches()) {
        int level = frame.name.charAt(frame.name.length() - 1) - '0';
        if (expected >= 0 && level != expected) {
          return false;
        }
        if (level == 0 && caller != null && !caller.name.startsWith("Chains.")) {
          return false;
        }
        expected = level + 1;
      }
      caller = frame;
    }
    String first = stack.frames.get(0).name;
    return stack.isBroken() || (root == null ? first.endsWith("Thread.run") : first.equals(root));
  }
}
