// SPDX-License-Identifier: GPL-2.0-or-later

/** java_native.c, which is beside the folder of classes. */
final class Native {
    static {
        System.load(System.getProperty("java.class.path") + "/../java_native");
    }

    static native long churn(long rounds);

    static native void call(Runnable runnable);
}
