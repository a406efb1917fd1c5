/* The native methods of Shares.java. */
#include <jni.h>

static __attribute__((noipa)) jlong c_leaf(jlong turns) {
    unsigned long x = 1;
    for (jlong i = 0; i < turns; i++)
        x = (x * 6364136223846793005UL + 1) ^ x >> 7;
    return (jlong)x;
}

JNIEXPORT jlong JNICALL Java_Shares_inC(JNIEnv *env, jclass class, jlong turns) {
    (void)env, (void)class;
    return c_leaf(turns) ^ 1;
}

JNIEXPORT jlong JNICALL Java_Shares_throughC(JNIEnv *env, jclass class, jlong x) {
    jmethodID method = (*env)->GetStaticMethodID(env, class, "calledBack", "(J)J");
    return (*env)->CallStaticLongMethod(env, class, method, x) ^ 1;
}
