import java.util.function.IntUnaryOperator;

/** One call with too many receivers to be inlined, and work for the compilers. */
public final class Receivers {
    static final class Plus implements IntUnaryOperator {
        @Override
        public int applyAsInt(int x) {
            return x + 1;
        }
    }

    static final class Minus implements IntUnaryOperator {
        @Override
        public int applyAsInt(int x) {
            return x - 2;
        }
    }

    static final class Times implements IntUnaryOperator {
        @Override
        public int applyAsInt(int x) {
            return x * 3;
        }
    }

    private static final IntUnaryOperator[] ALL = {new Plus(), new Minus(), new Times(), new Plus()};

    public static void call(int millis) {
        for (long end = Cpu.nanos() + millis * 1_000_000L; Cpu.nanos() < end; ) {
            for (int i = 0; i < 1000; i++) Cpu.sink = round();
        }
    }

    private static int round() {
        int x = 0;
        for (int i = 0; i < 4000; i++) x = ALL[i & 3].applyAsInt(x);
        return x;
    }

    public static boolean match() {
        return "ab12 cd".matches("(?i)(\\p{Alpha}+?|x{2,3})[0-9&&[^7]]*\\b\\s(?=c)\\w+$");
    }
}
