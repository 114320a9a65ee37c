import java.lang.reflect.Method;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.CountDownLatch;
import java.util.stream.Collectors;

/** Where JVMTI can be asked for the stack too, ours is the same, frame by frame and with lines. */
public final class Agreement {
  private static final Set<String> kindsSeen = new TreeSet<>();
  private static int comparisons;
  private static int walksByKnownSteps;
  private static boolean onVirtualThread;
  private static Runnable atLeaf = Agreement::compare;
  private static Shape shape = new Shape();

  static class Shape {
    int sides() {
      return 3;
    }
  }

  /** Loading this class invalidates all code that inlined Shape.sides. */
  static final class Square extends Shape {
    static Shape create() {
      return new Square();
    }

    @Override
    int sides() {
      return 4;
    }
  }

  private Agreement() {}

  public static void main(String[] arguments) throws Exception {
    warmUp(false);
    Probe.check(kindsSeen.containsAll(Arrays.asList("interpreted", "c1", "c2", "inlined", "jni")),
        "only these kinds of frame were met: " + kindsSeen);

    atLeaf = () -> {
      shape = Square.create();
      compare();
    };
    descendApart(6, 0, false);
    atLeaf = Agreement::compare;

    Method reflected = Agreement.class.getDeclaredMethod("descendApart", int.class, int.class, boolean.class);
    for (int i = 0; i < 20; i++) {
      reflected.invoke(null, 2, 0, false);
    }
    Probe.callBack(() -> Probe.callBack(() -> descendApart(2, 0, false)));
    Probe.check(walksByKnownSteps >= 0.9 * comparisons,
        "only " + walksByKnownSteps + " of " + comparisons + " stacks were known when they came again");
    compareStopped();

    if (VirtualThreads.exist()) {
      onVirtualThread = true;
      VirtualThreads.runAndJoin(() -> warmUp(true));
    }
    System.out.println("agreement: " + comparisons + " stacks are as JVMTI gives them");
  }

  private static void warmUp(boolean yields) {
    for (int i = 0; i < 30_000; i++) {
      descendApart(6, i, yields);
    }
  }

  static int descendApart(int depth, int round, boolean yields) {
    if (depth > 0) {
      return small(depth, round, yields) + shape.sides();
    }
    if (round % 251 == 0) {
      if (yields) {
        Thread.yield();
      }
      atLeaf.run();
    }
    return round;
  }

  private static int small(int depth, int round, boolean yields) {
    if (depth % 3 == 0) {
      return manyArgumentsInterpreted(depth, 1L, 2.0, 3, 4, 5, 6, 7, round, yields);
    }
    return descendApart(depth - 1, round, yields);
  }

  private static int manyArgumentsInterpreted(
      int depth, long a, double b, int c, int d, int e, int f, int g, int round, boolean yields) {
    return descendApart(depth - 1, round, yields) + (int) (a + b) + c + d + e + f + g;
  }

  private static void compare() {
    List<Probe.Frame> theirs = Probe.parse(Probe.sampleBothWays());
    List<Probe.Stack> walks = Probe.take();
    List<Probe.Frame> ours = walks.get(0).frames;
    Probe.check(walks.size() == 1, "known steps gave another stack: " + walks);
    walksByKnownSteps += (int) walks.get(0).count - 1;
    ours.forEach(frame -> kindsSeen.add(frame.kind));
    List<String> expected = visible(theirs);
    List<String> found = visible(ours);
    if (onVirtualThread) {
      // JVMTI stops at the virtual thread's root, and we go on through its carrier.
      Probe.check(ours.get(0).name.endsWith("Thread.run"), "no carrier under " + ours);
      expected = fromOurCode(expected);
      found = fromOurCode(found);
    }
    Probe.check(found.equals(expected), "we found " + ours + "\nbut JVMTI found " + theirs);
    comparisons++;
  }

  /** A hidden class's address is spelt in several ways, or left out. */
  private static List<String> visible(List<Probe.Frame> frames) {
    return frames.stream()
        .map(frame -> frame.name.replaceAll("[+./](0x[0-9a-f]+|[0-9]+)\\.", ".") + ":" + frame.line)
        .collect(Collectors.toList());
  }

  private static List<String> fromOurCode(List<String> frames) {
    List<String> rest = new ArrayList<>(frames);
    while (!rest.get(0).startsWith("VirtualThreads")) {
      rest.remove(0);
    }
    return rest;
  }

  private static void compareStopped() throws InterruptedException {
    CountDownLatch never = new CountDownLatch(1);
    Thread sleeper = new Thread() {
      @Override
      public void run() {
        try {
          never.await();
        } catch (InterruptedException expected) {
          // The test is over.
        }
      }
    };
    sleeper.start();
    while (sleeper.getState() != Thread.State.WAITING || !Probe.sampleStopped(sleeper)) {
      Thread.sleep(1);
    }
    List<String> expected = new ArrayList<>();
    for (StackTraceElement element : sleeper.getStackTrace()) {
      String name = element.getClassName().replace('.', '/') + "." + element.getMethodName();
      expected.add(0, name + ":" + Math.max(element.getLineNumber(), -1));
    }
    sleeper.interrupt();
    List<String> found = visible(Probe.take().get(0).frames);
    Probe.check(found.equals(expected), "we found " + found + "\nbut Java found " + expected);
    comparisons++;
  }
}
