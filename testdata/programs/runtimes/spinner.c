/* A C extension for any CPython 3: it computes, calls back into Python, and allocates. */
#define Py_LIMITED_API 0x030b0000
#include <Python.h>

__attribute__((noinline)) void churn_in_c(long rounds)
{
    for (volatile long i = 0; i < rounds; i++)
        ;
}

static PyObject *spin(PyObject *module, PyObject *rounds)
{
    churn_in_c(PyLong_AsLong(rounds));
    Py_RETURN_NONE;
}

static PyObject *call_back(PyObject *module, PyObject *function)
{
    PyObject *volatile result = PyObject_CallNoArgs(function); /* so that it is no tail call */
    return result;
}

static PyMethodDef methods[] = {{"spin", spin, METH_O}, {"call_back", call_back, METH_O}, {NULL}};
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "spinner", NULL, -1, methods};

PyMODINIT_FUNC PyInit_spinner(void)
{
    return PyModule_Create(&definition);
}
