/** The template from which Shapes makes classes that differ in name only. */
public final class Shape000000 implements Runnable {
    /** What to run in place of the work, so that a stack can be made of distinct methods. */
    public Runnable next;

    @Override
    public void run() {
        if (next != null) {
            next.run();
        } else {
            Cpu.burnMicros(400);
        }
    }
}
