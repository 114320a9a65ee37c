import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/** The walker, loaded as an agent without the rest of the profiler. */
final class Probe {
  static final class Frame {
    final String kind;
    final String name;
    final int line;

    Frame(String text) {
      kind = text.substring(0, text.indexOf(':'));
      name = text.substring(kind.length() + 1, text.lastIndexOf(':'));
      line = Integer.parseInt(text.substring(text.lastIndexOf(':') + 1));
    }

    boolean isJava() {
      return !kind.equals("native") && !kind.equals("stub") && !kind.equals("break");
    }

    @Override
    public String toString() {
      return kind + ":" + name + ":" + line;
    }
  }

  static final class Stack {
    final long count;
    final String code;
    /** From the root on. */
    final List<Frame> frames;

    Stack(String line) {
      String[] fields = line.split(" ", 3);
      count = Long.parseLong(fields[0]);
      code = fields[1];
      frames = parse(fields[2]);
    }

    boolean isBroken() {
      return frames.get(0).kind.equals("break");
    }

    Frame leaf() {
      return frames.get(frames.size() - 1);
    }

    boolean has(String name) {
      return frames.stream().anyMatch(frame -> frame.name.equals(name));
    }

    @Override
    public String toString() {
      return count + " at code " + code + ": " + frames;
    }
  }

  private Probe() {}

  /** Records the caller's stack, then again by known steps if it can, and returns JVMTI's account of it. */
  static native String sampleBothWays();

  /** Records another thread's stack; false until that thread is blocked. */
  static native boolean sampleStopped(Thread thread);

  /** How many samples have been taken in all. */
  static native long sampleCount();

  static native void callBack(Runnable runnable);

  /** Samples the calling thread, or its carrier. */
  static native void startTimer(int micros);

  static native void stopTimer();

  /** Samples the calling thread after each instruction. */
  static native void setStepping(boolean on);

  /** From now on each sample is walked once for each of its reads, with that read failing. */
  static native void startFailingReads();

  /** How many walks ran, how many of them were wrong without a mark, and the code at the last of those. */
  static native long[] stopFailingReads();

  private static native String takeText();

  static List<Frame> parse(String stack) {
    List<Frame> frames = new ArrayList<>();
    for (String frame : stack.split(";")) {
      frames.add(new Frame(frame));
    }
    return frames;
  }

  /** The stacks since the last call. */
  static List<Stack> take() {
    String[] lines = takeText().split("\n");
    check(lines[lines.length - 1].equals("0"), lines[lines.length - 1] + " samples were lost");
    List<Stack> stacks = new ArrayList<>();
    for (int i = 0; i < lines.length - 1; i++) {
      stacks.add(new Stack(lines[i]));
    }
    return stacks;
  }

  /**
   * Prints the share of stacks that reach a root, with the commonest breaks, and checks it. With -Dbreaks=true
   * it prints each broken stack, with the code at its pc, and checks nothing.
   */
  static void checkWhole(String work, List<Stack> stacks, double leastPercent) {
    long all = 0;
    long whole = 0;
    Map<String, Long> breaks = new TreeMap<>();
    for (Stack stack : stacks) {
      all += stack.count;
      if (stack.isBroken()) {
        String where = stack.frames.subList(0, Math.min(2, stack.frames.size())).toString();
        breaks.merge(where, stack.count, Long::sum);
        if (Boolean.getBoolean("breaks")) {
          System.out.println("  broken: " + stack);
        }
      } else {
        whole += stack.count;
      }
    }
    double percent = 100.0 * whole / all;
    System.out.printf("%s: %.3f%% of %d stacks are whole%n", work, percent, all);
    breaks.entrySet().stream()
        .sorted(Collections.reverseOrder(Map.Entry.comparingByValue()))
        .limit(5)
        .forEach(entry -> System.out.println("  " + entry.getValue() + " " + entry.getKey()));
    check(Boolean.getBoolean("breaks") || percent >= leastPercent, work + ": too few whole stacks");
  }

  static void check(boolean holds, String failure) {
    if (!holds) {
      throw new AssertionError(failure);
    }
  }
}
