// SPDX-License-Identifier: GPL-2.0-or-later
import java.io.IOException;
import java.io.InputStream;
import java.io.RandomAccessFile;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.nio.charset.StandardCharsets;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Stream;

/**
 * Says "ready", runs the scene that each line of input names, and says "done". A scene makes marks:
 * each calls lseek() with an offset from 1,000,000 on, and prints "mark" and the stack that the JVM
 * itself finds. With -Xbatch, what is hot is compiled at once.
 */
public final class Marks {
    private static final int HOT = 20_000;
    private static RandomAccessFile file;
    private static long marks = 1_000_000;
    private static volatile long sink;

    private static long tell(StackTraceElement[] stack) {
        StringBuilder line = new StringBuilder("mark");

        for (StackTraceElement frame : stack)
            line.append(' ').append(frame.getClassName().split("/")[0]).append('.')
                    .append(frame.getMethodName()).append(':')
                    .append(Math.max(frame.getLineNumber(), 0));
        System.out.println(line);
        return marks++;
    }

    public static void mark() {
        try {
            file.seek(tell(new Throwable().getStackTrace()));
        } catch (IOException e) {
            throw new IllegalStateException(e);
        }
    }

    /** So often that no compiler takes the mark for something that never happens. */
    private static void inner(int i) {
        if (i % 1000 == 0)
            mark();
    }

    private static void middle(int i) {
        inner(i);
    }

    private static void outer(int i) {
        sink++;
        middle(i);
    }

    /** Interpreted, then by each compiler, and at last inlined into a loop that is running. */
    private static void tiers() {
        for (int i = 0; i < 8 * HOT; i++)
            outer(i);
    }

    private static void lambdas() {
        for (int i = 0; i < HOT; i++)
            Stream.of(i).map(n -> n + 1).forEach(Marks::inner);
    }

    private static void handles() throws Throwable {
        var handle = MethodHandles.lookup().findStatic(Marks.class, "outer",
                MethodType.methodType(void.class, int.class));
        var method = Marks.class.getDeclaredMethod("outer", int.class);

        for (int i = 0; i < HOT; i++) {
            handle.invokeExact(i);
            method.invoke(null, i + 500);
        }
    }

    private static void throughC() {
        for (int i = 0; i < HOT; i++) {
            int n = i;

            Native.call(() -> inner(n));
        }
    }

    static class Only {
        void visit(int i) {
            if (i % 1000 == 0)
                load(i);
        }
    }

    static final class Second extends Only {
        @Override
        void visit(int i) {}
    }

    /** With the second class, the callers' code is no longer valid. */
    private static void load(int i) {
        try {
            if (i == HOT)
                Class.forName("Marks$Second");
        } catch (ClassNotFoundException e) {
            throw new IllegalStateException(e);
        }
        mark();
    }

    private static void trusting(Only only, int i) {
        only.visit(i);
    }

    private static void deoptimized() {
        Only only = new Only();

        for (int i = 0; i <= 2 * HOT; i++)
            trusting(only, i);
    }

    public static final class Twin00 implements Runnable {
        @Override
        public void run() {
            for (int i = 0; i < 1000; i++)
                step(i);
        }

        private static void step(int i) {
            if (i % 333 == 0)
                mark();
        }
    }

    private static final class Loader extends ClassLoader {
        Class<?> define(String code) {
            return defineClass(null, code.getBytes(StandardCharsets.ISO_8859_1), 0, code.length());
        }
    }

    /** Classes that differ only in their names take each other's addresses, as does their code. */
    private static void twins() throws Exception {
        try (InputStream in = Marks.class.getResourceAsStream("Marks$Twin00.class")) {
            String code = new String(in.readAllBytes(), StandardCharsets.ISO_8859_1);

            for (int i = 10; i < 30; i++) {
                Class<?> twin = new Loader().define(code.replace("Twin00", "Twin" + i));

                ((Runnable) twin.getConstructor().newInstance()).run();
                twin = null;
                System.gc();
            }
        }
    }

    private static void descend(int depth) {
        if (depth > 0) {
            descend(depth - 1);
            return;
        }
        mark();
        Thread.yield();
        mark();
    }

    /** Java 17 has only the other kind. */
    private static void virtual() throws Exception {
        ExecutorService threads = Runtime.version().feature() < 21
                ? Executors.newSingleThreadExecutor()
                : (ExecutorService) Executors.class.getMethod("newVirtualThreadPerTaskExecutor")
                        .invoke(null);

        threads.submit(() -> descend(20)).get();
        threads.shutdown();
    }

    private static void naps() throws InterruptedException {
        Thread.sleep(30);
    }

    /** It goes on until the other thread has fallen asleep some times. */
    private static void wakes() throws InterruptedException {
        Thread sleeper = new Thread(() -> {
            for (int i = 0; i < 20; i++)
                LockSupport.park();
        });

        for (sleeper.start(); sleeper.isAlive(); Thread.sleep(2))
            LockSupport.unpark(sleeper);
    }

    private static void spins() {
        while (true)
            sink++;
    }

    /** Its name has a character beyond 16 bits. */
    private static void gr\u00f6\u00dfe\uD835\uDC65() {
        mark();
    }

    private static void spelling() {
        gr\u00f6\u00dfe\uD835\uDC65();
    }

    public static void main(String[] arguments) throws Exception {
        var input = new java.io.BufferedReader(new java.io.InputStreamReader(System.in));

        file = new RandomAccessFile("/dev/zero", "r");
        System.setOut(new java.io.PrintStream(System.out, true, StandardCharsets.UTF_8));
        Native.churn(1);
        System.out.println("ready");
        for (String scene; (scene = input.readLine()) != null;) {
            Marks.class.getDeclaredMethod(scene).invoke(null);
            System.out.println("done");
        }
    }
}
